#!/bin/sh
# Run the program that this script is named after, with the kernels that the image was built with.
set -eu
. /opt/tutti/kernels.sh

# Numba reads a cache only from a folder that it can also write. /dev/shm is writable under a
# read-only root and, unlike the volume, private to this container: the cache holds code.
if [ -z "${NUMBA_CACHE_DIR:-}" ]; then
  export NUMBA_CACHE_DIR=/dev/shm/tutti-kernels
  # A health check can start at the same moment, and neither may see half a copy.
  flock /dev/shm sh -c '[ -d "$NUMBA_CACHE_DIR" ] || cp -R /opt/tutti/kernels "$NUMBA_CACHE_DIR"'
fi
# With a read-only root, the volume is the only place with room.
[ -w /tmp ] || { export TMPDIR=/data/tmp && mkdir -p "$TMPDIR"; }

exec "/opt/tutti/bin/${0##*/}" "$@"
