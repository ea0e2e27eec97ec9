# The legacy stack: Python 3.7 and TensorFlow 1.15.5, for x86-64. docs/image.md says how to use it.
FROM --platform=linux/amd64 docker.io/library/python:3.7-slim-bookworm@sha256:b53f496ca43e5af6994f8e316cf03af31050bf7944e0e4a308ad86c001cf028b

# The compiler builds mpi4py. OSMesa and Xvfb draw videos without a display.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        gcc git libc6-dev libgl1 libgl1-mesa-dri libglu1-mesa libosmesa6 make xauth xvfb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 researcher \
    && install -d -o researcher -g researcher /project /project/baselines_imit /project/data

USER researcher
WORKDIR /project
ENV PYTHON37=/usr/local/bin/python3.7 PIP_NO_CACHE_DIR=1 PATH=/project/.venv-legacy/bin:$PATH

# Only what the install reads comes first, so that a change to the source does not repeat it.
COPY --chown=researcher:researcher Makefile pyproject.toml setup.py ./
COPY --chown=researcher:researcher requirements requirements
RUN touch README.md baselines_imit/__init__.py && make install-legacy

COPY --chown=researcher:researcher . .
RUN touch .venv-legacy/installed

CMD ["mpirun", "-np", "8", "python", "run.py", "--alg=gail", "--env=Hopper-v2"]
