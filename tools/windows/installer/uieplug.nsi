; Installs for one user, so it needs no administrator. build.sh gives the definitions.
Target amd64-unicode
RequestExecutionLevel user
SetCompressor zlib
ManifestDPIAware true

!include LogicLib.nsh
!include MUI2.nsh

; It is always this folder, so that removing it can cost nobody their own files.
!define HOME "$LOCALAPPDATA\Programs\uieplug"
!define LISTED "Software\Microsoft\Windows\CurrentVersion\Uninstall\uieplug"
!define STUDIO "-m uieplug studio --browse"

Name "uieplug ${VERSION}"
OutFile "${OUT}"
BrandingText " "
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName uieplug
VIAddVersionKey FileDescription "Installs uieplug, which restores underwater photos and videos"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "See the licences that it installs"

!define MUI_ICON "${FILES}/uieplug.ico"
!define MUI_UNICON "${FILES}/uieplug.ico"
!define MUI_LICENSEPAGE_TEXT_TOP "uieplug is free software."
!define MUI_LICENSEPAGE_TEXT_BOTTOM "It will be installed for you alone, in ${HOME}."
!define MUI_LICENSEPAGE_BUTTON "&Install"
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_TEXT "Open the studio"
!define MUI_FINISHPAGE_RUN_FUNCTION OpenStudio
!insertmacro MUI_PAGE_LICENSE "${FILES}/licences/README.txt"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a program that is running.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "${HOME}\python\${PROGRAM}"
    ClearErrors
    FileOpen $0 "${HOME}\python\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    MessageBox MB_RETRYCANCEL "uieplug is running. Choose Quit in its page, and then Retry." \
      /SD IDCANCEL IDRETRY +2
    Abort
  ${Loop}
!macroend

!macro RemoveProgram
  !insertmacro WaitUntilClosed pythonw.exe
  !insertmacro WaitUntilClosed python.exe
  RMDir /r "${HOME}\python"
  RMDir /r "${HOME}\licences"
!macroend

Section
  !insertmacro RemoveProgram ; an earlier version's files must not mix with these
  SetOutPath "${HOME}"
  File /r "${FILES}/*"
  WriteUninstaller "${HOME}\uninstall.exe"

  WriteRegStr HKCU "${LISTED}" DisplayName uieplug
  WriteRegStr HKCU "${LISTED}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${LISTED}" DisplayIcon "${HOME}\uieplug.ico"
  WriteRegStr HKCU "${LISTED}" InstallLocation "${HOME}"
  WriteRegStr HKCU "${LISTED}" UninstallString '"${HOME}\uninstall.exe"'
  WriteRegStr HKCU "${LISTED}" QuietUninstallString '"${HOME}\uninstall.exe" /S'
  WriteRegDWORD HKCU "${LISTED}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${LISTED}" NoModify 1
  WriteRegDWORD HKCU "${LISTED}" NoRepair 1

  SetOutPath "$PROFILE" ; where the shortcuts start
  CreateShortcut "$SMPROGRAMS\uieplug.lnk" "${HOME}\python\pythonw.exe" "${STUDIO}" "${HOME}\uieplug.ico"
  CreateShortcut "$DESKTOP\uieplug.lnk" "${HOME}\python\pythonw.exe" "${STUDIO}" "${HOME}\uieplug.ico"
  CreateShortcut "$SMPROGRAMS\uieplug command prompt.lnk" "$SYSDIR\cmd.exe" '/K path ${HOME};%PATH%'

  ; Python compiles what it imports, so the first start would otherwise be slow.
  DetailPrint "Preparing the studio"
  nsExec::ExecToLog '"${HOME}\python\python.exe" -c "import uieplug.cli.studio, uieplug.studio.server"'
  Pop $0
  ${If} $0 != 0
    Abort "uieplug does not start on this computer, for the reason in the details."
  ${EndIf}
SectionEnd

Function OpenStudio
  Exec '"${HOME}\python\pythonw.exe" ${STUDIO}'
FunctionEnd

; Results and edits are in the user's own folders, and stay.
Section Uninstall
  !insertmacro RemoveProgram
  Delete "${HOME}\uieplug.cmd"
  Delete "${HOME}\uieplug.ico"
  Delete "${HOME}\uninstall.exe"
  RMDir "${HOME}"
  Delete "$SMPROGRAMS\uieplug.lnk"
  Delete "$SMPROGRAMS\uieplug command prompt.lnk"
  Delete "$DESKTOP\uieplug.lnk"
  DeleteRegKey HKCU "${LISTED}"
SectionEnd
