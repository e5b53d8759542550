function __berth_complete
    set -l typed (commandline -ct)
    set -l before (commandline -opc)
    set -l found (berth --complete $before[2..] "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c berth -f -a '(__berth_complete)'
