"""What GIS programs declare in files beside an image.

GDAL is not asked to find them, because it would also open any file or URL that they name.
"""

import os
from typing import NamedTuple

from ..utils.errors import InputError
from .scan import read_lines, read_xml

# The names of all such files end so, but for a `.prj`, which counts only with a world file.
ENDINGS = ('.aux.xml', '.msk', '.wld', 'w')


class SidePaths(NamedTuple):
    aux: str | None
    validity_mask: str | None
    world_file: str | None
    projection: str | None


class SideFiles(NamedTuple):
    """As in GDAL, `.aux.xml` overrules the image's own tags, and a world file does not.

    Attributes:
        transform, world_transform: Six numbers in GDAL's order, from each of those files.
        points: The row, column, x and y of each ground control point.
        crs: As WKT, and `source` the file that it is from.
    """

    no_data: float | None = None
    validity_mask: str | None = None
    transform: tuple[float, ...] = ()
    world_transform: tuple[float, ...] = ()
    points: tuple[tuple[float, ...], ...] = ()
    crs: str | None = None
    source: str | None = None

    @property
    def is_georeferenced(self) -> bool:
        return bool(self.transform or self.world_transform or self.points)


def side_paths(image: str) -> SidePaths:
    def first(start: str, *endings: str) -> str | None:
        paths = (f'{start}.{each}' for end in endings for each in (end, end.upper()))
        return next(filter(os.path.isfile, paths), None)

    stem, extension = os.path.splitext(image)
    kind = extension[1:].lower()
    world_file = first(stem, f'{kind[:1]}{kind[-1:]}w', f'{kind}w', 'wld')
    projection = world_file and first(stem, 'prj')
    return SidePaths(first(image, 'aux.xml'), first(image, 'msk'), world_file, projection)


def read_side_files(image: str) -> SideFiles:
    aux, validity_mask, world_file, projection = side_paths(image)
    found = _read_aux(aux) if aux else SideFiles()
    if projection and not found.crs:
        found = found._replace(crs=' '.join(read_lines(projection)), source=projection)
    world_transform = _read_world_file(world_file) if world_file else ()
    return found._replace(validity_mask=validity_mask, world_transform=world_transform)


def _read_aux(path: str) -> SideFiles:
    root = read_xml(path)
    try:
        no_data = {each.text or '' for each in root.iterfind('PAMRasterBand/NoDataValue')}
        transform = root.findtext('GeoTransform')
        points = root.find('GCPList')
        found = SideFiles(
            no_data=float(min(no_data)) if no_data else None,
            transform=_six_numbers(transform.split(',')) if transform else (),
            points=tuple(
                tuple(float(point.attrib[key]) for key in ('Line', 'Pixel', 'X', 'Y'))
                for point in root.iterfind('GCPList/GCP')
            ),
            crs=root.findtext('SRS') or (None if points is None else points.get('Projection')),
            source=path,
        )
    except (KeyError, ValueError) as error:
        raise InputError(f'{path} is not valid ({error}): export its image again.') from None
    if len(no_data) > 1:
        raise InputError(f'{path} gives the channels different no-data values: give all one.')
    if root.find('.//{*}SourceGCPs/*') is not None:
        raise InputError(
            f"{path} has ArcGIS's control points, which are not read: export its image as a "
            'rectified GeoTIFF.'
        )
    return found


def _read_world_file(path: str) -> tuple[float, ...]:
    """It gives the middle of the first pixel, and a transform that pixel's corner."""
    lines = [line.replace(',', '.') for line in read_lines(path)]
    try:
        x_across, y_across, x_down, y_down, x, y = _six_numbers(lines[:6])
    except ValueError as error:
        raise InputError(f'{path} is no valid world file ({error}): export it again.') from None
    left, top = x - (x_across + x_down) / 2, y - (y_across + y_down) / 2
    return left, x_across, x_down, top, y_across, y_down


def _six_numbers(texts: list[str]) -> tuple[float, ...]:
    if len(texts) != 6:
        raise ValueError('a transform needs six numbers')
    return tuple(map(float, texts))
