#compdef loader
_loader() {
  local -a offers=(${(f)"$(loader complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a offers || _files
}
if [[ $funcstack[1] == _loader ]]; then _loader; else compdef _loader loader; fi
