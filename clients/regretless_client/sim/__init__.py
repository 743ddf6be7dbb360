"""The simulated client. All of it but `command` needs the "sim" extra."""
