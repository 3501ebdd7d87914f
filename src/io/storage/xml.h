/*
 * The little XML that S3's replies and Hadoop's settings need. The readers tolerate NULL.
 */
#ifndef GF_IO_STORAGE_XML_H
#define GF_IO_STORAGE_XML_H

#include <libxml/tree.h>

/* The root, which lasts as long as the current memory context; NULL if the text is malformed. */
extern xmlNode *gf_xml_parse(const char *text, size_t length);

extern bool gf_xml_is(const xmlNode *node, const char *name);

/* The text of the first child element with that name, or NULL. */
extern char *gf_xml_text(const xmlNode *parent, const char *name);

extern char *gf_xml_attribute(const xmlNode *node, const char *name);

#endif
