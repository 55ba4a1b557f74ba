#!/bin/sh
# Every hook of the marketplace's plugin, which holds no binary. Usage: plugin-hook.sh HOST
pi-refactor hook "$1" --plugin 2>/dev/null && exit

# To a host, input that is not taken is a failure.
cat >/dev/null

# Hooks can run at once, and only one of them makes this folder. All three hosts set the variable.
mkdir -p "$CLAUDE_PLUGIN_DATA" 2>/dev/null && mkdir "$CLAUDE_PLUGIN_DATA/told-of-binary" 2>/dev/null || exit 0

notice="The pi-refactor plugin does nothing until a current pi-refactor is on PATH. To get one, clone the repository \
that the plugin came from, and run there: cargo install --locked --profile dist --path client"
case $1 in
copilot) printf '{"type": "progress", "message": "%s"}\n' "$notice" ;;
*) printf '{"systemMessage": "%s"}\n' "$notice" ;;
esac
