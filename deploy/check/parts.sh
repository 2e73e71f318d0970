# shellcheck shell=bash
# What the checks beside this file share. Each runs from the top of the checkout, with BINARIES and WORK set.
set -euo pipefail -o errtrace
trap 'echo "error: $0:$LINENO: this failed: $BASH_COMMAND" >&2' ERR

# takes PROGRAM ARGUMENT…: the real program parses every option and value before it comes to --help.
takes() { "$BINARIES/$1" "${@:2}" --help >/dev/null; }

# refuses PATTERN COMMAND…: the command fails, and says why in words that match.
refuses() {
  local said
  if said=$("${@:2}" 2>&1) || [[ ! $said =~ $1 ]]; then
    printf 'error: expected a failure with "%s" from: %s\n%s\n' "$1" "${*:2}" "$said" >&2
    exit 1
  fi
}
