/*
 * Cypress paths. They are kept in YPath's syntax, with its escapes, and in the server's encoding.
 */
#ifndef GF_YTSAURUS_PATH_H
#define GF_YTSAURUS_PATH_H

/* Without surrounding spaces or a final "/". Raises unless it is a plain absolute path. */
extern char *gf_yt_path_clean(const char *option, const char *path);

extern char *gf_yt_path_child(const char *directory, const char *name);

/* Where the Flink connector keeps the table that it calls "path": //a/t/t for //a/t. */
extern char *gf_yt_path_nested(const char *path);

#endif
