import torch
from support import tiny_config

from mmpca.engine.loading import build_model
from mmpca.models.precision import tune_model


def test_only_a_tuned_model_skips_the_slow_argmax_and_ties_go_to_the_first_class():
    model, logits = build_model(tiny_config('', ''), None), torch.randint(3, (2, 5, 9, 11)).float()
    tune_model(model)
    for owner, skipped in (model, True), (super(type(model), model), False):
        with torch.autograd.profiler.profile() as profile:
            results = owner.postprocess_result(logits)
        assert torch.equal(torch.cat([r.pred_sem_seg.data for r in results]), logits.argmax(1))
        assert ('aten::argmax' not in {event.name for event in profile.function_events}) == skipped
