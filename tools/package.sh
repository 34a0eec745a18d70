# Makes a folder that runs on another Linux machine. Sourced by ./dev, in the project's root.
# The C library, the NVIDIA driver and NVRTC are that machine's own.

# The environment's SQLite needs ICU, which weighs 40 MB. This build of it does not, but it cannot
# be installed beside packages that do.
lean_sqlite=libsqlite=3.54.1=h0737f62_100
lean_prefix=build/$lean_sqlite

install_lean_sqlite() {
  [[ -f $lean_prefix/lib/libsqlite3.so.0 ]] ||
    package_manager create --quiet --prefix "$PWD/$lean_prefix" \
      --override-channels --channel conda-forge --no-deps "$lean_sqlite"
}

# Copies programs or libraries without their symbols, and the environment's libraries that they need.
bundle() {
  local package=$1 folder=$2 file copy name
  for file in "${@:3}"; do
    copy=$package/$folder/${file##*/}
    [[ ! -e $copy ]] || continue
    strip -o "$copy" "$file"
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$copy"
    for name in $(patchelf --print-needed "$copy"); do
      if [[ -e $lean_prefix/lib/$name ]]; then
        bundle "$package" lib "$lean_prefix/lib/$name"
      elif [[ -e $CONDA_PREFIX/lib/$name ]]; then
        bundle "$package" lib "$CONDA_PREFIX/lib/$name"
      fi
    done
  done
}

make_package() {
  local package=$1
  install_lean_sqlite
  rm -rf "$package"
  mkdir -p "$package"/{bin,lib}
  bundle "$package" bin build/bin/*
  tar --create --exclude={'*.cpp',CMakeLists.txt,__pycache__,tests/dev} \
    LICENSE pyproject.toml bench docs examples rewrite-rules runtime/emulator/shim tests |
    tar --extract -C "$package"
  cp tools/run-tests "$package"
  echo "The package is in $root/$package ($(du -sh "$package" | cut -f 1))"
}
