/** Where the `pi-refactor` binary is. `pi-refactor install` rewrites this file in the copy that it installs. */
export const installedBinary: string | undefined = undefined;
