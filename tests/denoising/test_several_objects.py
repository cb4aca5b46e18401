import numpy as np

from mmpca.denoising.several_objects import clean_each_object
from mmpca.shape.masks import largest_part

LARGE, SMALL, SPECK = np.zeros((3, 100, 200), bool)
LARGE[10:90, 10:90], SMALL[30:60, 140:170], SPECK[95:97, 120:122] = True, True, True


def test_a_second_object_is_denoised_by_itself_and_specks_still_go():
    cleaned = clean_each_object(lambda masks: [largest_part(masks[0])], LARGE | SMALL | SPECK)
    assert np.array_equal(cleaned.mask, LARGE | SMALL) and cleaned.erased_areas == []


def test_a_large_part_that_the_denoiser_takes_for_noise_is_reported():
    cleaned = clean_each_object(lambda masks: [masks[0] & LARGE], LARGE | SMALL | SPECK)
    assert np.array_equal(cleaned.mask, LARGE) and cleaned.erased_areas == [900]
