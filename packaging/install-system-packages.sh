#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that building and checking the executable need. Run as root.
set -euo pipefail

library_list="$(dirname "$0")/../resources/system-libraries.txt"
mapfile -t qt_packages < <(awk '!/^#/ { print $3 }' "$library_list")
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends \
    "${qt_packages[@]}" binutils xvfb xauth xdotool fonts-dejavu-core fonts-noto-cjk
