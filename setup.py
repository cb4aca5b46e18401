import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
[VERSION] = re.findall(r"__version__ = '(.+)'", (ROOT / 'mmpca/__init__.py').read_text('utf-8'))
EXPORT = ['onnx', 'onnxruntime', 'onnxscript']
# mmpca turns OpenVINO's usage reports off, by a switch that this release is known to obey.
OPENVINO = ['openvino', 'openvino-telemetry>=2026.5.1']

setup(
    name='mmpca',
    version=VERSION,
    description='Segmentation with a frozen PCA shape basis (PCA-UNet), for MMSegmentation',
    long_description=(ROOT / 'README.md').read_text(encoding='utf-8'),
    long_description_content_type='text/markdown',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=[*find_packages(include=['mmpca', 'mmpca.*']), 'mmpca.configs'],
    package_dir={'mmpca.configs': 'configs'},
    package_data={
        'mmpca.configs': ['**/*.py'],
        'mmpca.datasets': ['*.txt'],
        'mmpca.shape': ['*.safetensors'],
        'mmpca.visualization': ['page/*'],
    },
    install_requires=[
        'torch>=2.1',
        'torchvision>=0.16',
        'mmengine>=0.10.7,<0.11',
        'mmcv-lite>=2.1,<2.2',
        'mmsegmentation>=1.2.2,<1.3',
        'mmdet>=3.3,<3.4',
        # MMSeg imports these two without declaring them.
        'ftfy',
        'regex',
        # MMEngine finds `mmseg::` configs with pkg_resources.
        'setuptools<81',
        'av>=14',
        'filelock>=3.13.1',
        'huggingface_hub',
        'imagecodecs>=2023.7.10',
        'jinja2>=3',
        'matplotlib>=3.7',
        'msgspec>=0.18.6',
        'numpy>=1.24',
        'opencv-python>=4.8',
        'pillow>=11.2.1',
        'platformdirs>=3',
        'pooch',
        'psutil',
        'pycocotools>=2.0.7',
        'pyyaml',
        'rasterio>=1.3.8',
        'safetensors>=0.4',
        'scikit-learn>=1.3',
        'scipy>=1.10',
        'tifffile>=2023.7.10',
        'timm>=1.0.16',
        'tqdm>=4.64',
        'wrapt>=1.14',
    ],
    extras_require={
        'export': EXPORT,
        'openvino': [*EXPORT, *OPENVINO],
        'heic': ['pillow-heif'],
        'dev': [
            *EXPORT,
            *OPENVINO,
            'hypothesis',
            'mypy',
            'pillow-heif',
            'playwright',
            'pytest',
            'pytest-xdist',
            'ruff',
            'segmentation_models_pytorch',
        ],
    },
    entry_points={'console_scripts': ['mmpca = mmpca.cli:main']},
)
