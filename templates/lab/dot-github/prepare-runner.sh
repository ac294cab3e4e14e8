#!/bin/sh
# Gives a GitHub runner the sandbox for submitted models, and a renderer that needs no GPU.
set -eu
sudo apt-get update -qq
sudo apt-get install -y -qq bubblewrap libosmesa6

# Ubuntu lets a program make user namespaces only if an AppArmor profile says so.
sudo tee /etc/apparmor.d/hylo-bwrap >/dev/null <<'PROFILE'
abi <abi/4.0>,
profile hylo-bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
PROFILE
sudo apparmor_parser --replace /etc/apparmor.d/hylo-bwrap
