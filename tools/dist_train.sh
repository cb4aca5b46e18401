#!/usr/bin/env bash
# tools/dist_train.sh FOLDER|CONFIG PROCESSES [train.py's flags]
set -euo pipefail
usage="usage: $0 FOLDER|CONFIG PROCESSES [flags of train.py]"
exec bash "$(dirname "$0")/launch.sh" "${2:?$usage}" train "$1" "${@:3}"
