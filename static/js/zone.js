// The server writes times in the viewer's zone.
document.cookie = `remit_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
