# shellcheck shell=bash
# Installs the parts of .toolchain for ./dev, which sets `root`. Nothing here needs to be root.
: "${root:?}"

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }
# holding_lock FILE COMMAND...: in a subshell, so that two runs of ./dev take turns.
holding_lock() (
  exec 9>"$1"
  if have flock; then flock 9; fi
  "${@:2}"
)
pins() { sed -e 's/[[:space:]]*#.*//' -e '/^[[:space:]]*$/d' "$root/third_party/$1"; }

# conda's compiler cannot live under a path with spaces, so such a checkout gets a link to a cache.
# So does one that pip builds, and those with the same pins share it.
locate_toolchain() {
  local link=$root/.toolchain key=
  if [[ -n ${TOSAC_CACHE_TOOLCHAIN:-} ]]; then
    key=$(pins conda-packages.txt && pins packaging-requirements.txt)
  elif [[ $root =~ [^[:alnum:]/._+-] ]]; then
    key=$root
  fi
  if [[ -n $key && ! -e $link ]]; then
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/tosac
    cache+=/toolchain-$(cksum <<<"$key" | cut -d' ' -f1)
    mkdir -p "$cache"
    ln -sfn "$cache" "$link"
  elif [[ -L $link && ! -e $link ]]; then
    rm "$link" # The cache was emptied.
  fi
  mkdir -p "$link"
  toolchain=$(cd "$link" && pwd -P)
}

# install_part NAME DESCRIPTION KEY COMMAND...: makes .toolchain/NAME afresh unless its stamp holds
# KEY. The stamp is written last, so an interrupted run starts that part again. It includes the
# path, because environments cannot be moved.
install_part() {
  local folder=$toolchain/$1 description=$2 key=$toolchain$'\n'$3
  shift 3
  is_current() { [[ -f $folder/.stamp && $(<"$folder/.stamp") == "$key" ]]; }
  is_current && return
  # shellcheck disable=SC2329 # holding_lock calls it.
  install_afresh() {
    is_current && return
    say "Installing $description into $folder"
    rm -rf "$folder"
    "$@" "$folder" >&2
    printf '%s\n' "$key" >"$folder/.stamp"
  }
  holding_lock "$folder.lock" install_afresh "$@"
}

install_rattler() {
  local requirements=$root/third_party/bootstrap-requirements.txt python=python3
  have python3 || die "set-up needs one of micromamba, mamba, conda or python3"
  if ! python3 -m pip --version &>/dev/null; then
    python3 -m venv "$1/venv" || die "python3 has neither pip nor venv; install one, or micromamba"
    python=$1/venv/bin/python
  fi
  PIP_ROOT_USER_ACTION=ignore "$python" -m pip install --target "$1/packages" -r "$requirements"
}

install_conda_packages() {
  local specs tool
  mapfile -t specs < <(pins "$1")
  for tool in micromamba mamba conda; do
    have "$tool" || continue
    "$tool" create --yes --prefix "$2" --override-channels --channel conda-forge "${specs[@]}"
    return
  done
  PYTHONPATH=$toolchain/rattler/packages python3 "$root/tools/conda_install.py" "$2" "${specs[@]}"
}

# conda_part NAME DESCRIPTION PIN_FILE
conda_part() {
  [[ $(uname -s) == Linux ]] || die "./dev supports Linux only; see docs/building.md"
  if ! have micromamba && ! have mamba && ! have conda; then
    install_part rattler "py-rattler, as there is no conda," \
      "$(pins bootstrap-requirements.txt)" install_rattler
  fi
  install_part "$1" "$2" "$(pins "$3")" install_conda_packages "$3"
}

# With a private copy of apt's lists when the system's are empty or stale.
apt_get() {
  apt-get "$@" 2>/dev/null && return
  mkdir -p apt/lists/partial apt/cache
  cat >apt/conf <<EOF
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::State::Lists "$PWD/apt/lists";
Dir::Cache "$PWD/apt/cache";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
EOF
  # One unreachable source of another vendor need not stop the download.
  apt-get -c apt/conf update || true
  apt-get -c apt/conf "$@"
  rm -r apt
}

# conda-forge has no package of Volk: its `volk` is GNU Radio's.
install_volk() {
  local source
  mkdir -p "$1/usr/include"
  for source in {"${VULKAN_SDK:-/usr}",/usr}/include{/Volk,/volk,}; do
    [[ -f $source/volk.c && -f $source/volk.h ]] || continue
    cp "$source"/volk.[ch] "$1/usr/include"
    return
  done
  have apt-get || die "Volk is missing: install your distribution's package, or set VULKAN_SDK"
  cd "$1" || exit
  apt_get download libvulkan-volk-dev
  dpkg-deb --extract ./*.deb .
  rm ./*.deb
}

# Unpacked with the libraries that it lacks, and not installed, or every program would find it.
install_debian_lavapipe() {
  mkdir -p "$1/debs/partial"
  cd "$1" || exit
  apt_get install --download-only --reinstall --no-install-recommends --yes \
    -o Debug::NoLocking=true -o "Dir::Cache::Archives=$PWD/debs" mesa-vulkan-drivers
  local package
  for package in debs/*.deb; do dpkg-deb --extract "$package" all; done
  mkdir lib
  find all \( -name 'libvulkan_lvp.so' -o -name 'lib*.so.*' ! -name 'libvulkan*' \) -exec mv -t lib {} +
  sed 's|"library_path": *"[^"]*"|"library_path": "./lib/libvulkan_lvp.so"|' \
    all/usr/share/vulkan/icd.d/lvp_icd*.json >icd.json
  rm -r debs all
}

set_up_debian_lavapipe() {
  have apt-get || return 0
  install_part debian-lavapipe "Debian's own lavapipe" lavapipe install_debian_lavapipe
}

install_venv() {
  "$toolchain/env/bin/python" -m venv "$2"
  "$2/bin/python" -m pip install --disable-pip-version-check -r "$root/third_party/$1"
}

# venv_part NAME DESCRIPTION PIN_FILE
venv_part() {
  install_part "$1" "$2" "$(pins "$3" && pins conda-packages.txt | grep ^python)" install_venv "$3"
}

install_alone() {
  "$toolchain/judges/bin/python" -m pip install --disable-pip-version-check --no-deps \
    --no-compile --target "$2" -r "$root/third_party/$1"
}

# Without PyTorch, which its packaging of Ethos-U streams does not need.
set_up_older_executorch() {
  install_part older-exporter "an older ExecuTorch" \
    "$(pins older-model-requirements.txt && pins conda-packages.txt | grep ^python)" \
    install_alone older-model-requirements.txt
}

set_up_mlia() {
  install_part mlia "MLIA's schema and profiles" \
    "$(pins mlia-requirements.txt && pins conda-packages.txt | grep ^python)" \
    install_alone mlia-requirements.txt
}

set_up_browser() {
  install_part browser "Playwright, to drive Chromium," \
    "$(pins browser-requirements.txt && pins conda-packages.txt | grep ^python)" \
    install_alone browser-requirements.txt
}

set_up_exporter() {
  venv_part exporter "PyTorch and ExecuTorch" model-requirements.txt
  set_up_older_executorch
}

set_up_litert() { venv_part litert "LiteRT and its converter to TOSA" litert-requirements.txt; }

set_up_vela() { venv_part vela "Vela, Arm's compiler for Ethos-U," vela-requirements.txt; }

set_up_mlia_peer() { venv_part mlia-peer "MLIA and Vela" mlia-bench-requirements.txt; }

set_up_compiler() {
  locate_toolchain
  conda_part env "the compiler, libraries and lavapipe" conda-packages.txt
  install_part licences "the libraries' licences" "$(stat -c %Y "$toolchain/env/.stamp")" \
    "$toolchain/env/bin/python" -I "$root/tools/keep_licences.py" "$toolchain/env"
  install_part volk Volk volk install_volk
  venv_part packager "the packaging tools" packaging-requirements.txt
  PATH=$toolchain/env/bin:$PATH
}

set_up_judges() {
  set_up_compiler
  venv_part judges "Arm's tools and pytest" test-requirements.txt
  PATH=$toolchain/judges/bin:$PATH
}

set_up_sanitizers() {
  set_up_compiler
  conda_part clang "Clang, its sanitizers and libFuzzer" sanitizer-packages.txt
}

set_up_linters() {
  locate_toolchain
  conda_part lint "the linters" lint-packages.txt
  PATH=$toolchain/lint/bin:$PATH
}
