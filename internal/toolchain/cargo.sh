# Moves the output of a workspace whose target folder is read-only. $cargo, $output and read_only are defined above.
manifest='' previous='' builds=''
for word; do
	case $word in
	--) break ;;
	--manifest-path=*) manifest=${word#*=} ;;
	build | b | rustc) builds=yes ;;
	esac
	[ "$previous" = --manifest-path ] && manifest=$word
	previous=$word
done
target=$("$cargo" metadata --no-deps --format-version 1 ${manifest:+--manifest-path "$manifest"} 2>/dev/null |
	sed -n 's/.*"target_directory":"\([^"]*\)".*/\1/p')
target=${target:-$PWD/target}
# What follows a build would find an old program in a target folder that is there, so such a build is left to be denied.
if read_only "$target/" && ! { [ "$builds" ] && [ -e "$target" ]; }; then
	export CARGO_TARGET_DIR="$output$target"
fi
exec "$cargo" "$@"
