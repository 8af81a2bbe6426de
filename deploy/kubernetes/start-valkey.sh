#!/bin/sh
# Starts Valkey with the user and password of coopd's credentials file, or not at all.
# compose.yaml runs this too; it is in this folder because kustomize reads nothing outside it.
set -eu
credentials=${1:?usage: start-valkey.sh CREDENTIALS_FILE [VALKEY_OPTION...]}
shift

# Reads the file by the rules of server/cache/shared/secrets.c.
access=$(tr '\r' '\n' <"$credentials" | LC_ALL=C awk '
    function trim(text) {
        sub(/^[ \t\v\f]+/, "", text)
        sub(/[ \t\v\f]+$/, "", text)
        return text
    }
    function unquote(text) {
        return text ~ /^(".*"|\047.*\047)$/ ? substr(text, 2, length(text) - 2) : text
    }
    # Every byte in hexadecimal, so that none of them means anything to Valkey.
    function literal(text,    i, escaped) {
        for (i = 1; i <= length(text); i++)
            escaped = escaped hexadecimal[substr(text, i, 1)]
        return "\"" escaped "\""
    }
    function refuse(why) {
        print "start-valkey.sh: not starting, because the credentials file " why | "cat >&2"
        exit 1
    }

    BEGIN {
        for (i = 1; i < 256; i++)
            hexadecimal[sprintf("%c", i)] = sprintf("\\x%02x", i)
        section = "default"
    }
    NR == 1 { sub(/^\357\273\277/, "") }
    { line = trim($0) }
    line ~ /^\[/ {
        sub(/\].*/, "", line)
        section = trim(substr(line, 2))
        next
    }
    section == "default" && (equals = index(line, "=")) {
        name = substr(line, 1, equals - 1)
        sub(/^export /, "", name)
        name = tolower(trim(name))
        gsub(/-/, "_", name)
        value = unquote(trim(substr(line, equals + 1)))
        if (name ~ /^(username|user|aws_access_key_id)$/)
            user = value
        if (name ~ /^(password|aws_secret_access_key)$/)
            password = value
    }
    END {
        if (password == "")
            refuse("sets no password; add the line password = SECRET")
        # Valkey would refuse it too, but would log the whole line, with the password.
        if (user ~ /[ \t\v\f]/)
            refuse("has a space in its username, which Valkey does not allow")
        if (user == "" || user == "default") {
            print "requirepass", literal(password)
        } else {
            print "user default off"
            print "user", literal(user), "on", literal(">" password), "~* &* +@all"
        }
    }')

# On standard input, the password is in no file and on no command line.
exec valkey-server - "$@" <<END
$access
END
