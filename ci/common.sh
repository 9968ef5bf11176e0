# Sourced by the scripts here: strict mode, a scratch folder, and a copy of the sources to build in.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

mkdir "$scratch/source"
git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -C "$scratch/source" -x
ln -s "$root/../shared" "$scratch/shared"  # third-party test data, where there is any
cd "$scratch/source"

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"

# Install what the kernel tests need, and build the extensions in place with the given CFLAGS.
build_for_kernel_tests() {
    pip install --quiet --upgrade setuptools Cython numpy scipy pyarrow pluggy msgspec pytest hypothesis
    CFLAGS="${1:-}" LDFLAGS="${2:-}" python setup.py --quiet build_ext --inplace
    export PYTHONPATH="$scratch/source/src"
}
