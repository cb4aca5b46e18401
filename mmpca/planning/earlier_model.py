"""The plan for going on from a trained model, on data that may have new images and classes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..datasets.masks.coding import MaskCoding
from ..datasets.num_classes import set_num_classes
from ..datasets.readers import build_reader
from ..datasets.reading import PLACE_OPTIONS, require_no_errors, survey_data
from ..datasets.samples import Data
from ..datasets.seen_images import indices_among
from ..modelfile.checkpoint import read_checkpoint
from ..modelfile.spec import MEANING_KEYS, ModelSpec
from ..training.testing import is_folder_of_run
from ..utils.choices import Choice
from ..utils.classes import default_names, is_background
from ..utils.config_parts import InputKind, dataset_of, type_name
from ..utils.errors import InputError, first_few
from .objects import read_instance_data
from .options import DEFAULT_PRESET, PlanOptions
from .plan import Code, Plan, Settings
from .planner import make_plan
from .presets import PRESETS
from .recipe import BASES, Recipe

SHARE_OF_STEPS = 1 / 3
NUMBERED = ('ids', 'binary', 'instances')
# For a model that does not record its training crops, such as one of release 0.2.0.
THIN_CROP, USUAL_CROP = 96, 192


def plan_from(
    model: str, folder: Path, asked: PlanOptions, device: str | None, work_dir: Path
) -> Plan:
    """As `make_plan`, with the network, the scale and the weights of `model`."""
    spec = read_checkpoint(model).require_spec()
    spec.require_safe(model)
    recipe = _recipe_of(spec, model)
    instances = type_name(spec.model['decode_head']) == 'PCAObjectHead'
    has_other_preset = asked.preset not in (DEFAULT_PRESET, recipe['preset'])
    if has_other_preset or (asked.instances and not instances):
        raise InputError(f'--from keeps the plan of {model}: leave out --preset and --instances.')
    asked = replace(asked, instances=instances)
    data_options, data = _read_as_earlier(folder, asked, spec, model)
    options = replace(asked, preset=str(recipe['preset']), data=data_options)
    if asked.steps is None:
        usual = make_plan(folder, options, device, None, recipe).settings['train_cfg']['max_iters']
        options = replace(options, steps=math.ceil(usual * SHARE_OF_STEPS))
    plan = make_plan(folder, options, device, work_dir, recipe)
    if asked.steps is None:
        steps = Choice('Steps', str(options.steps), f'A third of the {usual} for a new model.')
        plan.choices = [steps if each.topic == steps.topic else each for each in plan.choices]

    _take_network(plan, spec, model, data.classes)
    for split in ('val', 'test'):
        _leave_out_trained_images(plan, split, spec, model)
    return plan


def earlier_labels(earlier: Sequence[str], classes: Sequence[str]) -> list[int | None]:
    """Each class's number in the earlier model: by name, or by number if it had no names."""
    if list(earlier) == default_names(len(earlier)) and not set(earlier[1:]) & set(classes):
        return [label if label < len(earlier) else None for label in range(len(classes))]
    labels = [earlier.index(name) if name in earlier else None for name in classes]
    backgrounds = all(
        is_background(names[0]) or names[0] == 'class_0' for names in (earlier, classes)
    )
    return [0, *labels[1:]] if backgrounds else labels


def _recipe_of(spec: ModelSpec, model: str) -> dict[str, object]:
    """With the scale that the model really has."""
    head = spec.model.get('decode_head') or {}
    recipe = spec.recipe or _likeliest_recipe(head)
    has_plain_head = type_name(head) in ('PCADecodeHead', 'PCAObjectHead') and not head.get('grid')
    has_plain_input = spec.input_kind is InputKind.IMAGE and (
        spec.long_side or not spec.image_steps
    )
    if not (has_plain_head and has_plain_input and recipe.get('preset') in tuple(PRESETS)):
        raise InputError(
            f'--from takes a model such as the presets {" and ".join(PRESETS)} make, and '
            f'{model} is none: train its config with --cfg-options load_from={model}.'
        )
    return recipe | {'long_side': spec.long_side}


def _likeliest_recipe(head: Settings) -> dict[str, object]:
    """For a model that records none: the one that makes its head, or else the default."""
    wanted = tuple(map(head.get, ('in_channels', 'patch_size', 'num_components')))
    recipes = [
        (preset, Recipe(None, (crop, crop), *basis, is_thin=crop == THIN_CROP, has_parts=False))
        for preset, basis, crop in itertools.product(PRESETS, BASES, (USUAL_CROP, THIN_CROP))
    ]
    matches = [
        (preset, recipe)
        for preset, recipe in recipes
        if wanted
        == (recipe.network(PRESETS[preset]).in_channels, recipe.patch_size, recipe.num_components)
    ]
    preset, recipe = (matches or recipes)[0]
    return dict(recipe._asdict(), preset=preset, flip=True)  # where the masks allow it


def _read_as_earlier(
    folder: Path, asked: PlanOptions, spec: ModelSpec, model: str
) -> tuple[dict[str, object], Data]:
    """The data options, with the model's own where none is given, and the data that they read."""
    kept = [*MEANING_KEYS, 'partly_labelled']
    if is_folder_of_run(folder, Path(model)):
        kept += (*PLACE_OPTIONS, 'test_split')
    options: Settings = {key: spec.dataset[key] for key in kept if key in spec.dataset}
    options.update(asked.data)
    if asked.instances:
        data = read_instance_data(folder, options)
    else:
        partly: Settings = {'partly_labelled': True} if asked.teacher else {}
        data = survey_data(folder, **options | partly)
        require_no_errors(data)
    if data.photo_coding.channels != spec.coding.channels:
        raise InputError(
            f'{model} takes other images ({spec.coding}) than those in {folder} '
            f'({data.photo_coding}): train without --from.'
        )
    is_listed = data.coding.kind == 'listed' and not data.coding.guessed
    if 'classes' not in options and (is_listed or not data.is_named) and spec.mask_coding:
        # Where the files name no classes, a mask value keeps the name that it had.
        earlier = _mask_values(MaskCoding(**spec.mask_coding), len(spec.classes))
        names = dict(zip(earlier, spec.classes, strict=False))
        values = _mask_values(data.coding, len(data.classes))
        named = [names.get(value, own) for value, own in zip(values, data.classes, strict=False)]
        if named and named != data.classes:
            options['classes'] = data.classes = named
    trained = [data.samples[i] for i in indices_among(data.samples, spec.image_fingerprints)]
    # Release 0.2.0 recorded no images, so any training image may have been one.
    if trained := trained if spec.image_fingerprints else data.train:
        options['train_only'] = sorted({sample.name for sample in trained})
    return options, data


def _mask_values(coding: MaskCoding, count: int) -> list[object]:
    """What stands for each class in a mask. Empty if the files do not say it by a value."""
    first = int(coding.reduce_zero_label)
    if coding.kind == 'listed' and not coding.guessed:
        return [tuple(each) if isinstance(each, list) else each for each in coding.values[first:]]
    return list(range(first, first + count)) if coding.kind in NUMBERED else []


def _take_network(plan: Plan, spec: ModelSpec, model: str, classes: Sequence[str]) -> None:
    for name in ('data_preprocessor', 'backbone', 'neck', 'decode_head'):
        if name in spec.model:  # the earlier plan may have been edited
            plan.settings['model'][name] = _overlaid(
                plan.settings['model'].get(name), spec.model[name]
            )
    plan.settings['data_preprocessor'] = plan.settings['model']['data_preprocessor']
    set_num_classes(plan.settings['model'], len(classes))
    labels = earlier_labels(spec.classes, classes)
    plan.settings['load_from'] = model if '://' in model else str(Path(model).resolve())
    plan.settings['custom_hooks'].append(dict(type='KeepClassesHook', earlier_labels=labels))
    plan.choices = [each for each in plan.choices if each.topic not in ('Basis', 'Network')]
    plan.choices.append(_network_choice(model, spec, classes, labels))


def _overlaid(planned: object, earlier: object) -> object:
    """The earlier settings. A model file does not say which layers learn, so the plan does."""
    if not (isinstance(planned, Mapping) and isinstance(earlier, Mapping)):
        return earlier
    frozen = {key: planned[key] for key in planned.keys() & {'frozen_exclude'}}
    is_same = type_name(planned) == type_name(earlier)
    inner = {key: _overlaid(planned.get(key), value) for key, value in earlier.items()}
    return inner | frozen if is_same else earlier


def _network_choice(
    model: str, spec: ModelSpec, classes: Sequence[str], labels: Sequence[int | None]
) -> Choice:
    new = [name for name, label in zip(classes, labels, strict=True) if label is None]
    gone = [name for label, name in enumerate(spec.classes) if label not in labels]
    reason = f'{len(classes) - len(new)} classes keep their weights.'
    reason += f' New: {first_few(new)}.' * bool(new) + f' Dropped: {first_few(gone)}.' * bool(gone)
    return Choice('Network', f'That of {model}', reason)


def _leave_out_trained_images(plan: Plan, split: str, spec: ModelSpec, model: str) -> None:
    """`train_only` keeps them out of our own splits, but not out of those that the user gave."""
    if not (reader := dataset_of(plan.config(), split)):
        return
    samples = build_reader(reader).samples
    if not (trained := indices_among(samples, spec.image_fingerprints)):
        return
    unseen = [index for index in range(len(samples)) if index not in trained]
    if not unseen:
        raise InputError(
            f'{model} was trained on every {split} image in {reader["data_root"]}, so they cannot '
            'score the new model: hold out other images.'
        )
    chosen = [index for index in reader.get('indices', unseen) if index not in trained] or unseen
    loader = plan.settings[f'{split}_dataloader']
    loader['dataset'] = Code(f'dict({loader["dataset"]!r}, indices={chosen})')
    names = first_few([samples[index].name for index in sorted(trained)], 3)
    reason = f'The earlier model was trained on them: {names}.'
    plan.choices.append(Choice('Left out', f'{len(trained)} of your {split} images', reason))
