// The library for zips from anywhere, which is fetched with the first one. Not fflate, which cuts an
// entry short without a word when it is larger than it claims, and only after inflating all of it.

export { BlobReader, ZipReader } from "@zip.js/zip.js/lib/zip-core-custom.js";
