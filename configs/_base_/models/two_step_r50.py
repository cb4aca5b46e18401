_base_ = ['frcnn_r50.py', 'crop_segmentor.py']

model = dict(
    _delete_=True, type='TwoStepSegmentor', detector=_base_.model, segmentor=_base_.segmentor
)
