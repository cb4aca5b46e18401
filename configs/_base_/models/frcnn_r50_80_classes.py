# In a base file, the number of classes gives way to that of the data.
_base_ = ['frcnn_r50.py']

model = dict(roi_head=dict(bbox_head=dict(num_classes=80)))
