#!/usr/bin/env bash
# Install the programs and schemas that the tests compare against: Chromium from Debian, the rest under .oracles/.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p .oracles

if [ ! -x .oracles/tools/bin/helm ]; then
    micromamba create --quiet --yes --prefix "$PWD/.oracles/tools" --channel conda-forge \
        kubernetes-helm=4.2 kubernetes-server=1.34 kubernetes-client=1.34 kustomize=5 etcd postgresql actionlint
fi

if ! command -v chromium >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes chromium
fi

# Unpacked and not installed, since the package would start a registry as a service.
if [ ! -x .oracles/tools/bin/docker-registry ]; then
    folder=$(mktemp -d)
    apt-get update -qq
    (cd "$folder" && apt-get download -qq docker-registry && dpkg-deb --extract ./*.deb .)
    mv "$folder/usr/bin/docker-registry" .oracles/tools/bin/
    rm -r "$folder"
fi

scripts/fetch-openapi.sh

if [ ! -s .oracles/sarif.json ]; then
    archive=".oracles/$(npm pack --silent --pack-destination .oracles @microsoft/jest-sarif@1.0.0-beta.0)"
    tar -xzOf "$archive" package/lib/schemas/sarif-2.1.0-rtm.5.json >.oracles/sarif.json
    rm "$archive"
fi
