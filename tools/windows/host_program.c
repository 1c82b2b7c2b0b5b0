// Under Wine, this stands in for the Linux program whose name it is given, as in ffmpeg.exe.
// The tests make their inputs and check their results with such programs.
#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

// Wine's pipes are not Linux's, so the output goes through files. The program dies with this one.
static char kScript[] =
    "cd \"$1\" && out=$2 err=$3 && shift 3 && exec setpriv --pdeathsig KILL \"$@\" >$out 2>$err";

// With any path in it as Linux writes it. A backslash before punctuation is an escape, and stays.
static char* for_linux(const wchar_t* word) {
  const int size = WideCharToMultiByte(CP_UTF8, 0, word, -1, NULL, 0, NULL, NULL);
  char *const text = malloc(size), *const result = malloc(size * MAX_PATH), *to = result;
  WideCharToMultiByte(CP_UTF8, 0, word, -1, text, size, NULL, NULL);
  for (const char* from = text; *from; ++from) {
    if (strchr("CZ", from[0]) && from[1] == ':' && (from[2] == '\\' || from[2] == '/')) {
      if (*from == 'C') to += sprintf(to, "%s/drive_c", getenv("WINEPREFIX"));
      from += 2;
    }
    *to++ = *from == '\\' && !strchr(",:;'", from[1]) ? '/' : *from;
  }
  *to = 0;
  return result;
}

static void pass_on(const wchar_t* path, FILE* stream) {
  FILE* const file = _wfopen(path, L"rb");
  _setmode(_fileno(stream), _O_BINARY);
  for (int byte; (byte = getc(file)) != EOF;) putc(byte, stream);
  fclose(file);
  _wremove(path);
}

int wmain(int count, wchar_t** words) {
  wchar_t self[MAX_PATH], temporary[MAX_PATH], out[MAX_PATH], err[MAX_PATH];
  GetModuleFileNameW(NULL, self, MAX_PATH);
  *wcsrchr(self, '.') = 0;
  GetTempPathW(MAX_PATH, temporary);
  GetTempFileNameW(temporary, L"out", 0, out);
  GetTempFileNameW(temporary, L"err", 0, err);

  char* first[] = {"/bin/sh", "-c", kScript, "sh", for_linux(_wgetcwd(NULL, 0)), for_linux(out),
                   for_linux(err), for_linux(wcsrchr(self, '\\') + 1)};
  char** const command = memcpy(calloc(ARRAYSIZE(first) + count, sizeof(char*)), first, sizeof first);
  for (int i = 1; i < count; ++i) command[ARRAYSIZE(first) + i - 1] = for_linux(words[i]);

  typedef int Spawn(char** command, int wait);
  const int status = ((Spawn*)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp"))(command, 1);
  pass_on(out, stdout);
  pass_on(err, stderr);
  return status;
}
