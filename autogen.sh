#!/bin/sh
set -eu
cd "$(dirname "$0")"
mkdir -p config
autoreconf --install
