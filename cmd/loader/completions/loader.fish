function __loader_offers
    set -l last (commandline -ct)
    loader complete -- (commandline -opc)[2..] "$last" 2>/dev/null
end
complete -c loader -a '(__loader_offers)'
