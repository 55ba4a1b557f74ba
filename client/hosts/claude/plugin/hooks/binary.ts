/** `pi-refactor install` writes the binary's absolute path here. A mod cannot import from outside its own folder. */
export const installedBinary = "pi-refactor";
