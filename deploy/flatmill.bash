# Completion for flatmill. Written by `python3 docs/generate`.

_flatmill() {
    local current=${COMP_WORDS[COMP_CWORD]} words=''
    # The words so far, spaced so that one pattern can match both the command and the last of them.
    local typed='' word
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -* ]]; then typed+=' '; fi
        typed+="$word "
    done
    case $typed in
    '') words='run apply check preview test schema demo help --version' ;;
    'help ') words='flatten pivot order merge filter set rename remove cast parse_json to_map unflatten stages pipeline kafka schema_registry input output errors http limits tests run apply check preview test schema demo help' ;;
    'run '*' --threads ' | \
        'run '*' --instance-id ' | \
        'run '*' --brokers ' | \
        'run '*' -b ' | \
        'run '*' --property ' | \
        'run '*' -X ' | \
        'apply '*' --stage ' | \
        'apply '*' -e ' | \
        'check '*' --brokers ' | \
        'check '*' -b ' | \
        'check '*' --property ' | \
        'check '*' -X ' | \
        'preview '*' --stage ' | \
        'preview '*' -e ' | \
        'preview '*' --count ' | \
        'preview '*' -n ' | \
        'schema '*' --stage ' | \
        'schema '*' -e ') : ;;
    'run '*' --properties-file ' | \
        'run '*' -F ' | \
        'apply '*' --output ' | \
        'apply '*' -o ' | \
        'apply '*' --errors ' | \
        'check '*' --properties-file ' | \
        'check '*' -F ') compopt -o default ;;
    'run '*' --log-format ' | \
        'apply '*' --log-format ' | \
        'check '*' --log-format ' | \
        'preview '*' --log-format ' | \
        'test '*' --log-format ' | \
        'schema '*' --log-format ' | \
        'demo '*' --log-format ' | \
        'help '*' --log-format ') words='text json' ;;
    'apply '*' --input-format ' | \
        'preview '*' --input-format ' | \
        'schema '*' --input-format ') words='json avro' ;;
    'apply '*' --output-format ') words='json avro csv' ;;
    *)
        case $typed in
        'run '*) words='--threads --instance-id --until-end --close-groups --brokers --property --properties-file --log-format --help' ;;
        'apply '*) words='--stage --output --errors --input-format --output-format --log-format --help' ;;
        'check '*) words='--brokers --property --properties-file --log-format --help' ;;
        'preview '*) words='--stage --count --full --input-format --log-format --help' ;;
        'test '*) words='--log-format --help' ;;
        'schema '*) words='--stage --input-format --log-format --help' ;;
        'demo '*) words='--log-format --help' ;;
        'help '*) words='--json --log-format --help' ;;
        esac
        if [[ $current != -* ]]; then
            words=''
            compopt -o default
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _flatmill flatmill
