# Usage: serve.sh SOUND_MODEL BROKEN_MODEL PORT
exec llama-server -m "$1" --port "$3" -c 512 -t 1
