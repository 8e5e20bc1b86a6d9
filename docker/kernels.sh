# Numba files a compiled kernel under the name of the processor, so kernels compiled for the
# builder's would be of no use anywhere else. Compile for a level that every host has instead:
# polars needs x86-64-v3 (AVX2) already.
case "$(uname -m)" in
  x86_64) export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-x86-64-v3}" ;;
  *) export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-generic}" ;;
esac
export NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES:-}"
