# shellcheck shell=bash
# What the recipes beside this file share.

# Ends a wrong call with the comment at the top of the recipe.
wrong() {
  echo "error: $*" >&2
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

fail() {
  echo "error: $*" >&2
  exit 1
}

need_settings() {
  local name
  for name; do [[ -n ${!name:-} ]] || wrong "$name is not set"; done
}

need_programs() {
  local name
  for name; do command -v "$name" >/dev/null || fail "$name is missing; install it"; done
}

# need_name NAME: one that every cloud takes, with room for a suffix.
need_name() {
  [[ $1 =~ ^[a-z]([a-z0-9-]{0,48}[a-z0-9])?$ ]] ||
    wrong "NAME must be up to 50 small letters, digits and hyphens, and start with a letter"
}

# need_image FOLDER PLATFORM DRIVER: a whole production image, with the driver that the platform needs.
need_image() {
  local advice="run: scripts/build-image --platform $2 $1"
  (cd "$1" && sha256sum --check --status SHA256SUMS) 2>/dev/null ||
    fail "$1 is not a whole, unchanged image; $advice"
  [[ $(<"$1/cmdline") != *--simulator* ]] || fail "$1 is a simulator's image, which protects nothing; $advice"
  grep --quiet --fixed-strings -- "-$3.ko" "$1/initramfs" || fail "$1 is for another platform; $advice"
}

# A name that stands for the disk in FOLDER, so that a cloud is sent each only once.
image_name() { echo "cloister-$(grep ' disk.raw$' "$1/SHA256SUMS" | cut -c 1-32)"; }
