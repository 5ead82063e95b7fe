#!/usr/bin/env bash
# One virtual environment for each peer, in $FEDLOOM_PEERS (default: .peers).
# Each runs on an older Python that it has builds for; without that one, the peer is left out.
# With pyenv, name those Pythons in PYENV_VERSION.
set -euo pipefail
peers=${FEDLOOM_PEERS:-.peers}

environment() {
  local python=$1 name=$2
  shift 2
  if "$python" -m venv "$peers/$name" 2>/dev/null; then
    "$peers/$name/bin/pip" install --quiet "$@"
  else
    echo "no $python, so no $name"
  fi
}

environment python3.11 fate torch==2.13.0 lmdb==1.4.1 pydantic==1.10.12 cloudpickle==2.1.0 click \
  ruamel.yaml==0.16 scikit-learn==1.4.1.post1 'numpy<2' 'pandas<2.2' transformers==4.37.2 \
  beautifultable grpcio==1.62.1 protobuf==4.24.4 rich==13.7.1 omegaconf opentelemetry-api \
  opentelemetry-sdk mmh3 safetensors==0.4.1 psutil
environment python3.11 fate --no-deps pyfate==2.2.0 fate-utils==0.1.0 accelerate==0.27.2
environment python3.10 heu sf-heu==0.6.0b0 'numpy<2'
environment python3.8 ipcl gmpy2 numpy cachetools
environment python3.8 ipcl --no-deps ipcl-python==2.0.0  # the gmpy2 that it pins has no wheel
environment python3.11 flwr flwr==1.42.0
environment python3.11 spu spu==0.9.5
environment python3.11 openmined openmined.psi==2.0.6
