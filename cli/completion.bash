# Completion for decant, in bash, and in zsh after `autoload bashcompinit && bashcompinit`. It reads the command's help.
_decant() {
    local decant=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help words
    if ((COMP_CWORD == 1)); then
        words="$("$decant" --help | sed -n 's/^  decant \([a-z]*\) .*/\1/p') --help --version"
    elif help=$("$decant" "${COMP_WORDS[1]}" --help 2>/dev/null); then
        case $before:$word in
        *:-*) words=$(sed -n 's/^  .\{4\}\(--[a-z0-9-]*\) .*/\1/p' <<<"$help" && sed -n 's/.*(also \(-[a-z-]*\))$/\1/p' <<<"$help") ;;
        list:*) words=$(sed -n 's/^Usage: decant list //p' <<<"$help") ;;
        --*) # the words that the flag's line offers, or the list that it names
            help=$(grep -e "^  ....$before " <<<"$help")
            words=$(sed -n 's/^  ....[^ ]* \([a-z0-9_]*|[^ ]*\) .*/\1/p' <<<"$help")
            [[ $help != *'`decant list '* ]] || words=$("$decant" list "$(sed 's/.*`decant list \([a-z]*\)`.*/\1/' <<<"$help")")
            ;;
        esac
    fi
    # shellcheck disable=SC2207
    COMPREPLY=($(compgen -W "${words//|/ }" -- "$word"))
}
complete -o default -F _decant decant
