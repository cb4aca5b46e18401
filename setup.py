import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
[VERSION] = re.findall(r"__version__ = '(.+)'", (ROOT / 'mmpca/__init__.py').read_text('utf-8'))
EXPORT = ['onnx', 'onnxruntime', 'onnxscript']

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
        'torchvision',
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
        'filelock',
        'huggingface_hub',
        'imagecodecs',
        'jinja2',
        'matplotlib',
        'msgspec>=0.18',
        'numpy',
        'opencv-python',
        'pillow>=10.1',
        'platformdirs',
        'pooch',
        'psutil',
        'pycocotools',
        'pyyaml',
        'rasterio>=1.3',
        'rich',
        'safetensors',
        'scikit-learn',
        'scipy',
        'tifffile>=2023.7.10',
        'timm>=1.0.7',
        'tqdm',
        'wrapt',
    ],
    extras_require={
        'export': EXPORT,
        'openvino': [*EXPORT, 'openvino'],
        'heic': ['pillow-heif'],
        'dev': [
            *EXPORT,
            'hypothesis',
            'mypy',
            'openvino',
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
