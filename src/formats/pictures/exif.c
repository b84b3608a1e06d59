/* EXIF data is a TIFF file: a byte order, the offset of a directory, and there a counted list of tagged entries. */
#include "formats/pictures/exif.h"

typedef struct {
  tauto_bytes bytes;
  bool big_endian;
} number_reader;

/* An unsigned number of `size` bytes, or 0 if it does not lie within the data. */
static uint32_t number_at(number_reader reader, uint64_t at, unsigned size) {
  uint32_t number = 0;
  if (at + size > reader.bytes.size) return 0;
  for (unsigned i = 0; i < size; i++)
    number = number << 8 | reader.bytes.data[at + (reader.big_endian ? i : size - 1 - i)];
  return number;
}

int tauto_exif_orientation(tauto_bytes exif) {
  enum { MARK_SIZE = 6, DIRECTORY_AT = 4, ENTRY_SIZE = 12, TYPE_AT = 2, VALUE_AT = 8 };
  enum { ORIENTATION_TAG = 0x112, SHORT_TYPE = 3, LONG_TYPE = 4 };
  if (exif.size >= MARK_SIZE && tauto_bytes_start_with(exif, TAUTO_EXIF_MARK))
    exif = (tauto_bytes){.data = exif.data + MARK_SIZE, .size = exif.size - MARK_SIZE};
  number_reader tiff = {.bytes = exif, .big_endian = tauto_bytes_start_with(exif, "MM")};
  if (!tiff.big_endian && !tauto_bytes_start_with(exif, "II")) return TAUTO_UPRIGHT;
  uint64_t directory = number_at(tiff, DIRECTORY_AT, 4), entry = directory + 2;
  for (uint32_t left = number_at(tiff, directory, 2); left && entry < exif.size; left--, entry += ENTRY_SIZE) {
    uint32_t type = number_at(tiff, entry + TYPE_AT, 2);
    if (number_at(tiff, entry, 2) != ORIENTATION_TAG || (type != SHORT_TYPE && type != LONG_TYPE)) continue;
    uint32_t value = number_at(tiff, entry + VALUE_AT, type == SHORT_TYPE ? 2 : 4);
    return value >= TAUTO_UPRIGHT && value <= TAUTO_LAST_ORIENTATION ? (int)value : TAUTO_UPRIGHT;
  }
  return TAUTO_UPRIGHT;
}

int tauto_png_orientation(tauto_bytes file) {
  enum { SIGNATURE_SIZE = 8, NAME_AT = 4, DATA_AT = 8, CHECKSUM_SIZE = 4 };
  number_reader png = {.bytes = file, .big_endian = true};
  for (uint64_t chunk = SIGNATURE_SIZE; chunk + DATA_AT <= file.size;) {
    uint32_t size = number_at(png, chunk, 4);
    const unsigned char *name = file.data + chunk + NAME_AT;
    if (chunk + DATA_AT + size > file.size || memcmp(name, "IEND", 4) == 0) break;
    if (memcmp(name, "eXIf", 4) == 0)
      return tauto_exif_orientation((tauto_bytes){.data = file.data + chunk + DATA_AT, .size = size});
    chunk += (uint64_t)DATA_AT + size + CHECKSUM_SIZE;
  }
  return TAUTO_UPRIGHT;
}
