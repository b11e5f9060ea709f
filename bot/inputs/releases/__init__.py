"""Charts that a Flux `HelmRelease` or an Argo CD `Application` installs. Each is an install."""
