#!/bin/sh
# Prints the man page, made from the command's own help: manual.sh PROGRAM
set -eu
decant=$1

escape() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/`\([^`]*\)`/\\fB\1\\fR/g'; }

cat <<END
.TH DECANT 1 "" "$("$decant" --version)"
.nh
.ad l
.SH NAME
decant \- turn GGUF models into OpenVINO models, and run them
.SH SYNOPSIS
.B decant
.I COMMAND MODEL
.RI [ FLAGS ]
.SH DESCRIPTION
.I MODEL
is a GGUF file, any shard of a split one, or
.BI hf: OWNER / REPO\fR[\fB:\fIQUANT\fR]
for one from Hugging Face.
Flags are matched whole. Those of llama.cpp that change no result here, such as \\-ngl, \\-fa and \\-\\-jinja, are accepted.
Results go to standard output, and progress and errors to standard error.
.SH COMMANDS
END
for command in $("$decant" --help | sed -n 's/^  decant \([a-z]*\) .*/\1/p'); do
    "$decant" "$command" --help | escape |
        sed -E -e '/^$/d' -e 's/^Usage: /.SS /' -e 's/^ +(\\-([^ ]| [^ ])*)  +/.TP\n.B \1\n\\\&/'
done
cat <<'END'
.SH EXIT STATUS
0 when done, 1 for bad input or a failure, 2 for wrong usage, and 3 for what is valid but not supported.
.SH ENVIRONMENT
.TP
.B DECANT_PYTHON
The Python that downloads hf: models, which needs the package huggingface_hub. The default is python3.
.TP
.BR HF_HOME ", " HF_TOKEN ", " HF_HUB_OFFLINE
As for any client of Hugging Face.
END
