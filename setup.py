from pathlib import Path

from setuptools import find_packages, setup

CURRENT = "python_version >= '3.11'"
LEGACY = "python_version < '3.8'"
NOT_LEGACY = "python_version >= '3.8'"
PYTHON_38 = "python_version == '3.8'"
# tensorflow-cpu has wheels for x86-64 Linux and Windows only.
CPU_WHEEL = "(platform_machine == 'x86_64' and sys_platform == 'linux' or sys_platform == 'win32')"
NO_CPU_WHEEL = "(platform_machine != 'x86_64' or sys_platform != 'linux') and sys_platform != 'win32'"
# Box2D has none for ARM Linux or Python 3.14, and its source needs SWIG.
BOX2D_WHEEL = "(platform_machine == 'x86_64' or sys_platform != 'linux') and python_version < '3.14'"
PYGAME = f"pygame-ce; {NOT_LEGACY}"

# Python 3.8 to 3.10 get the last releases that have wheels for them. MuJoCo's releases differ in their physics, so
# these ranges hold only those that `make test-wheel` has checked.
TENSORFLOW_2 = {PYTHON_38: ">=2.13", "python_version >= '3.9'": ">=2.20"}
GYMNASIUM = {"python_version >= '3.8' and python_version < '3.10'": "==1.1.1", "python_version >= '3.10'": ">=1.4,<2"}
MUJOCO = {
    LEGACY: "==2.3.3",
    PYTHON_38: "==3.2.3",
    "python_version == '3.9'": "==3.3.7",
    "python_version == '3.10'": "==3.17.*",
    CURRENT: ">=4.2,<5",
}

setup(
    name="baselines_imit",
    version="0.1.0",
    description="openai/baselines and its imitation forks, running again: GAIL, BGAIL, TRPO, PPO and COPOS under MPI",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.7",
    packages=[*find_packages(include=["baselines_imit*"]), "baselines_imit.data"],
    package_dir={"baselines_imit.data": "data"},
    package_data={
        "baselines_imit": ["py.typed", "studies/recipes/*.yaml"],
        "baselines_imit.data": ["README.md", "*/*"],
    },
    entry_points={"console_scripts": ["baselines-imit = baselines_imit.run:cli"]},
    install_requires=[
        "cloudpickle",
        "h5py",
        "matplotlib",
        "numpy<2.4",  # 2.4 stopped taking an array of one element for a number, as baselines' forks do throughout
        "pandas",
        "pyyaml",
        "scipy",
        "threadpoolctl",
        "tqdm",
        *(f"mujoco{versions}; {python}" for python, versions in MUJOCO.items()),
        *(f"tensorflow-cpu{versions}; {python} and {CPU_WHEEL}" for python, versions in TENSORFLOW_2.items()),
        *(f"tensorflow{versions}; {python} and {NO_CPU_WHEEL}" for python, versions in TENSORFLOW_2.items()),
        *(f"gymnasium{versions}; {python}" for python, versions in GYMNASIUM.items()),
        # What TensorFlow 2.13 brings. Later releases lack wheels, or clash with it, which pip takes ages to find out.
        f"tensorflow-io-gcs-filesystem<0.35; {PYTHON_38} and sys_platform == 'linux'",
        f"cryptography<46; {PYTHON_38}",
        "ml_dtypes!=0.7.0; python_version >= '3.9'",  # TensorFlow imports it, which takes that release 0.6 s
        f"gym==0.26.2; {NOT_LEGACY}",
        f"imageio; {NOT_LEGACY}",  # gymnasium's own MuJoCo tasks import it
        f"tensorflow==1.15.5; {LEGACY}",
        f"protobuf<3.21; {LEGACY}",
        f"gym==0.15.7; {LEGACY}",
    ],
    extras_require={
        "arrow": ["pyarrow"],
        "atari": ["ale-py", "opencv-python-headless", PYGAME],
        "box2d": [f"Box2D; {BOX2D_WHEEL}", PYGAME],
        "robotics": [f"gymnasium-robotics; {CURRENT}"],
        "video": ["imageio-ffmpeg", PYGAME],
        "mlflow": [f"mlflow-skinny; {CURRENT}"],
        "ray": [f"ray[tune]; {CURRENT}"],
        "wandb": [f"wandb; {CURRENT}"],
        # With TensorFlow 2, stable-baselines itself is installed without its dependencies: see docs/porting.md.
        "stable-baselines": [
            f"stable-baselines==2.10.2; {LEGACY}",
            *(f"{name}; {NOT_LEGACY}" for name in ("joblib", "opencv-python-headless")),
        ],
        "old-code": [f"joblib; {NOT_LEGACY}", f"tf-slim; {NOT_LEGACY}"],
        "mpi": ["mpi4py"],
        "mpich": ["mpi4py", "mpich"],
        "onnx": [f"onnx; {CURRENT}", f"onnxruntime; {CURRENT}", f"tf2onnx; {CURRENT}"],
        "tensorboard": [f"tensorboard; {NOT_LEGACY}"],  # TensorFlow 1 brings its own
        "docs": [f"mkdocs; {CURRENT}", f"mkdocs-material; {CURRENT}", f"mkdocstrings[python]; {CURRENT}"],
        "pandas": [],  # a dependency now; the name stays for commands that have it
        "test": ["pytest", "pytest-xdist", "setuptools", "wheel", f"exceptiongroup<1.3; {PYTHON_38}"],
        # Python 3.7 has no wheel of mpi4py.
        "build": ["setuptools", "wheel", f"cython>=3.0.1; {LEGACY}", f"uv; {NOT_LEGACY}"],
        "lint": [f"mypy; {CURRENT}", f"ruff; {CURRENT}", f"types-PyYAML; {CURRENT}"],
    },
)
