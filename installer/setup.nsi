; The Windows installer. build.py gives VERSION, PROGRAM (the files), RUNTIME, OUTPUT and QUICK.
; It owns only the program's folder. Ledger, models and configuration lie under ProgramData, which it never touches.

Target amd64-unicode
!if ${QUICK} = 1
  SetCompress off
  SetDatablockOptimize off
!else
  SetCompressor /SOLID lzma
!endif

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include WordFunc.nsh

Name "specwatch ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$PROGRAMFILES64\specwatch"
RequestExecutionLevel admin
ManifestDPIAware true
BrandingText " "
ShowInstDetails show
AllowSkipFiles off

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\specwatch"
!define MENU "$SMPROGRAMS\specwatch"
!define PYTHON "$INSTDIR\${RUNTIME}"
InstallDirRegKey HKLM "${UNINSTALL_KEY}" InstallLocation

!define MUI_WELCOMEPAGE_TEXT "This installs specwatch as a service that starts with Windows. It needs no internet.$\n$\n\
  If specwatch is installed already, it is upgraded. Its ledger, models and configuration stay as they are."
!define MUI_FINISHPAGE_TEXT "specwatch is running. Its page is in the Start menu, under specwatch."
!insertmacro MUI_PAGE_WELCOME
Page custom ShowFirstStart LeaveFirstStart
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH

!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program and its service, so no export is judged any more. \
  The ledger, models and configuration are kept."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Var ConfigOption

!macro Fail TEXT
  MessageBox MB_ICONSTOP "${TEXT}" /SD IDOK
  SetErrorLevel 2
  Abort
!macroend

; Leaves the exit code in $0, and what was printed in $1.
!macro Run COMMAND
  nsExec::ExecToStack '${COMMAND}'
  Pop $0
  Pop $1
!macroend

; PowerShell and other programs put their quotation marks around the whole option, where GetOptions does not look.
!macro ReadOption NAME RESULT
  ${GetParameters} $0
  ${WordReplace} $0 '"/CONFIG=' '/CONFIG="' "+" $0
  ${WordReplace} $0 '"/FOLDER=' '/FOLDER="' "+" $0
  ${WordReplace} $0 '"/MANAGER=' '/MANAGER="' "+" $0
  ${GetOptions} $0 "/${NAME}=" ${RESULT}
!macroend

!macro StopService
  ${If} ${FileExists} "${PYTHON}\python.exe"
    DetailPrint "Stopping the service"
    !insertmacro Run '"$INSTDIR\specwatch.exe" service stop'
    ; Windows refuses to write to a program that runs. The service's last process takes a moment to end.
    ${For} $2 1 20
      ClearErrors
      FileOpen $0 "${PYTHON}\python.exe" a
      ${IfNot} ${Errors}
        FileClose $0
        ${ExitFor}
      ${ElseIf} $2 = 20
        !insertmacro Run '"$SYSDIR\net.exe" start specwatch'
        !insertmacro Fail "A specwatch command is still running. End it, and try again."
      ${EndIf}
      Sleep 250
    ${Next}
  ${EndIf}
!macroend

!include first_start.nsh

Function .onInit
  ${IfNot} ${AtLeastWin10}
    !insertmacro Fail "specwatch needs Windows 10 or later."
  ${EndIf}
  SetShellVarContext all
  !insertmacro ReadOption CONFIG $1
  ${If} $1 != ""
    ${IfNot} ${FileExists} $1
      !insertmacro Fail "There is no configuration file $1."
    ${EndIf}
    GetFullPathName $1 $1
    StrCpy $ConfigOption '--config "$1"'
  ${EndIf}
  Call ReadFirstStartOptions
FunctionEnd

Section
  !insertmacro StopService

  DetailPrint "Copying the program"
  SetDetailsPrint none
  ; Files of the release before must not mix with these.
  RMDir /r "${PYTHON}"
  SetOutPath "$INSTDIR"
  File /r "${PROGRAM}/*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  WriteRegStr HKLM "${UNINSTALL_KEY}" DisplayName specwatch
  WriteRegStr HKLM "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKLM "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKLM "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKLM "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKLM "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKLM "${UNINSTALL_KEY}" NoRepair 1
  CreateDirectory "${MENU}"
  CreateShortcut /NoWorkingDir "${MENU}\specwatch command prompt.lnk" "$SYSDIR\cmd.exe" \
    '/k set "PATH=$INSTDIR;%PATH%" & cd /d "%USERPROFILE%"'
  SetDetailsPrint both

  ; This also puts the page into the Start menu, at the address that the configuration gives.
  DetailPrint "Starting the service"
  ${If} $DataFolder != ""
    ; The dot keeps a backslash at the end from taking the quotation mark.
    StrCpy $ConfigOption '--data-folder "$DataFolder\."'
  ${EndIf}
  !insertmacro Run '"$INSTDIR\specwatch.exe" service install $ConfigOption'
  ${If} $0 == 0
  ${AndIf} $Manager != ""
    Call AddManager
  ${EndIf}
  FileOpen $2 "$INSTDIR\setup.log" w
  FileWrite $2 $1
  FileClose $2
  ${If} $0 != 0
    StrCpy $3 $1
    ; After an upgrade, whatever worked before should go on.
    !insertmacro Run '"$SYSDIR\net.exe" start specwatch'
    !insertmacro Fail "specwatch is installed, but not yet in order.$\n$\n$3"
  ${EndIf}
SectionEnd

Section Uninstall
  SetShellVarContext all
  !insertmacro StopService
  !insertmacro Run '"$INSTDIR\specwatch.exe" service remove'
  ${If} $0 != 0
    ; The program may be damaged.
    !insertmacro Run '"$SYSDIR\sc.exe" delete specwatch'
  ${EndIf}
  SetDetailsPrint none
  RMDir /r "${PYTHON}"
  Delete "$INSTDIR\specwatch.exe"
  Delete "$INSTDIR\setup.log"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "${MENU}\specwatch command prompt.lnk"
  RMDir "${MENU}"
  DeleteRegKey HKLM "${UNINSTALL_KEY}"
SectionEnd
