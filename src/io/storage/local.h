/*
 * Files on the server's own disk: who may use which, and how one is opened for reading.
 */
#ifndef GF_IO_STORAGE_LOCAL_H
#define GF_IO_STORAGE_LOCAL_H

#include "io/storage/store.h"

/*
 * Raises unless the role may use the file, and gives its path without "..", or symbolic links.
 * For writing, the last segment is left as it is: a link is replaced, and never followed.
 */
extern char *gf_local_permit(const GfLocation *file, bool writing);

/* A descriptor, which counts as one of the backend's external ones; -1 if the file is absent. */
extern int gf_local_open(const GfLocation *file, int64 *size);

extern void gf_local_read(int descriptor, const char *path, GfRange range, char *buffer);
extern void gf_local_close(int descriptor);

#endif
