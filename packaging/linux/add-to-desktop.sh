#!/bin/sh
# Adds GD Desktop to this user's applications, and has it open .gdx files.
# Run it again after moving this directory.
set -eu
app_directory=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
icons=$data/icons/hicolor/scalable/apps

mkdir -p "$data/applications" "$data/mime/packages" "$icons"
install -m 644 "$app_directory/gd-desktop.svg" "$icons"
install -m 644 "$app_directory/gd-desktop.xml" "$data/mime/packages"

# A desktop entry unescapes Exec twice: once as a string, and once as a command.
program=$(printf '%s' "$app_directory/gd-desktop" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
{
    grep -v '^Exec=' "$app_directory/gd-desktop.desktop"
    printf 'Exec="%s" %%f\n' "$program"
} >"$data/applications/gd-desktop.desktop"

if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "GD Desktop is now among your applications."
