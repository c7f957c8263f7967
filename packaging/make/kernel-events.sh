#!/bin/bash
# usage: kernel-events.sh FOLDER
# Unpacks the kernel's tools/perf/pmu-events there, from Debian unstable. It installs nothing.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$work/sid.list"
mkdir -p "$work"/{lists,archives}/partial "$work/events"
apt=(-qq -oDir::Etc::SourceList="$work/sid.list" -oDir::Etc::SourceParts=/dev/null
     -oDir::State::Lists="$work/lists" -oDir::Cache="$work" -oAPT::Sandbox::User="$(id -un)")
apt-get "${apt[@]}" update
package=$(apt-cache "${apt[@]}" depends linux-source | sed -n 's/.*Depends: //p')
(cd "$work" && apt-get "${apt[@]}" download "$package")
dpkg -x "$work"/*.deb "$work/package"
tar -xf "$work/package/usr/src/$package.tar.xz" -C "$work/events" --strip-components=4 \
    "$package/tools/perf/pmu-events"
echo "$package" >"$work/events/SOURCE"
mkdir -p "$(dirname "$1")"
mv "$work/events" "$1"
