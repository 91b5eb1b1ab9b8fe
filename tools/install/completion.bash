# Bash completion for ibpbsim. It asks the program, so it knows every command, option and name.
_ibpbsim() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words=''

	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=''
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	if ((COMP_CWORD == 1)); then
		words="--help --version $("$program" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')"
	elif [[ $word == -* ]]; then
		words=$("$program" --complete "$command" 2> /dev/null)
	else
		words=$("$program" --complete "$command" "$previous" 2> /dev/null)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	# Wherever a built-in name may stand, so may a file's.
	if ((COMP_CWORD > 1)) && [[ $word != -* && $previous != --@(format|threat|kernel|by|boot) && $previous != @(plot|list) ]]; then
		mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$word")
		compopt -o filenames 2> /dev/null
	fi
	return 0
}
complete -o default -F _ibpbsim ibpbsim
