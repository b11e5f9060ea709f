#!/usr/bin/env bash
# Put GitHub's descriptions of its REST API and its webhooks under .oracles/. The tests check the fake GitHub with them.
set -euo pipefail

oracles="$(cd "$(dirname "$0")/.." && pwd)/.oracles"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$oracles"

fetch() {
    local package="$1" target="$oracles/$2" archive
    [ -s "$target" ] && return
    # Installing would unpack 400 MB for the sake of one file.
    archive="$(cd "$scratch" && npm pack --silent "$package")"
    tar -xzOf "$scratch/$archive" package/generated/api.github.com.json >"$target.part"
    mv "$target.part" "$target"
}

fetch @octokit/openapi@24.0.0 github-rest.json
fetch @octokit/openapi-webhooks@12.1.0 github-webhooks.json
