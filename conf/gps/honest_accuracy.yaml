# Invented. A fix's reported accuracy mostly follows its true error.
accuracy_coupling: 0.8
