# Bash completion for ibpbsim. It asks the program, so it knows every command, option and name.
_ibpbsim() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words='' lists=()

	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=''
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	if ((COMP_CWORD == 1)); then
		words="--help --version $("$program" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')"
	elif [[ $word == -* ]]; then
		words=$("$program" "$command" --help 2> /dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
	else
		case $command,$previous in
		lab,--policy) words='prctl rfc-v2' ;;
		*,--policy | *,--baseline) lists=(policies) ;;
		*,--cpu) lists=(profiles) ;;
		*,--format) words='table json csv' ;;
		*,--threat) words='promised pairs all' ;;
		*,--kernel) words='5.12 6.1 6.12' ;;
		*,--by) words='cpu process pair' ;;
		plot,plot) words='causes tradeoff sweep time pairs timeline' ;;
		list,*) words='policies profiles scenarios traces' ;;
		run,run) lists=(scenarios) ;;
		sweep,sweep) lists=(scenarios traces) ;;
		replay,replay | inspect,inspect | plot,timeline | explain,--trace | review,--trace) lists=(traces) ;;
		esac
	fi
	if ((${#lists[@]})); then
		words=$("$program" list "${lists[@]}" --format csv | tail -n +2 | cut -d, -f2)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; ((${#lists[@]})) && compgen -f -- "$word")
	((${#lists[@]} == 0)) || compopt -o filenames 2> /dev/null
	return 0
}
complete -o default -F _ibpbsim ibpbsim
