#!/bin/bash
# A compiler launcher for a parent project: compile_as_top_level.sh FOLDER COMPILER ARGUMENT...
# FOLDER is the subproject's binary folder, directly inside its source. ccache is called from there,
# so it sees the paths of the checkout's own build, and returns that build's objects.
set -euo pipefail
folder=$1
shift
[[ $* == *" -o $folder/"* ]] || exec "$@"

arguments=("${@/#"$folder/"/}")
cd "$folder"
CCACHE_BASEDIR=${PWD%/*} CCACHE_READONLY=1 ccache "${arguments[@]}"

# Ninja takes the relative paths of the dependency file from the parent's folder.
for i in "${!arguments[@]}"; do
  [[ ${arguments[i]} != -MF ]] ||
    sed -i -E "s,(^ *|[^\\\\ ] +)([^ /\\\\]),\\1$folder/\\2,g" "${arguments[i + 1]}"
done
