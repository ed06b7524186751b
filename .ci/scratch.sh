# Sourced by the install checks. Enters a temporary directory, and sets $repository and $uv.
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
make --silent --directory "$repository" .venv/uv/.installed
uv=$repository/.venv/uv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "$0: failed: $BASH_COMMAND" >&2' ERR
cd "$scratch"
unset PYTHONPATH LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$((1 + $$ % 100)) ROS_HOME=$scratch
# pip's boolean is inverted: this skips byte-compiling the libraries, most of which go unused.
export PIP_NO_COMPILE=false
