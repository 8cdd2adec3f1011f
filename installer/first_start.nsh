; What a first installation asks for, so that the rest can be done on the page: a data folder and the first manager.
; An upgrade, or an installation with /CONFIG, asks for nothing.

!include nsDialogs.nsh

!define MIN_PASSWORD_LENGTH 12
!define PASSWORD_VARIABLE SPECWATCH_SETUP_PASSWORD

Var IsFirst
Var DataFolder
Var Manager
Var Password
Var FolderField
Var ManagerField
Var PasswordField
Var RepeatField

Function ReadFirstStartOptions
  ReadRegStr $0 HKLM Software\specwatch Configuration
  ${If} $ConfigOption == ""
  ${AndIfNot} ${FileExists} "$APPDATA\specwatch\specwatch.toml"
    ${If} $0 == ""
    ${OrIfNot} ${FileExists} $0
      StrCpy $IsFirst yes
      !insertmacro ReadOption FOLDER $DataFolder
      !insertmacro ReadOption MANAGER $Manager
      ; Other users can read a command line.
      ReadEnvStr $Password ${PASSWORD_VARIABLE}
    ${EndIf}
  ${EndIf}
FunctionEnd

Function ShowFirstStart
  ${If} $IsFirst != yes
    Abort
  ${EndIf}
  !insertmacro MUI_HEADER_TEXT "First start" "Everything else is set up on specwatch's page."
  nsDialogs::Create 1018
  Pop $0
  ${NSD_CreateLabel} 0 0 100% 20u "The folder that holds the instrument's exports and your library of spectra. \
    specwatch may read and change everything in it."
  Pop $0
  ${NSD_CreateDirRequest} 0 22u 78% 13u $DataFolder
  Pop $FolderField
  ${NSD_CreateBrowseButton} 80% 21u 20% 15u "Browse..."
  Pop $0
  ${NSD_OnClick} $0 BrowseForFolder
  ${NSD_CreateLabel} 0 52u 100% 12u "The first manager, who signs in on the page and adds the other users."
  Pop $0
  ${NSD_CreateLabel} 0 70u 45% 12u "Name"
  Pop $0
  ${NSD_CreateText} 45% 68u 55% 13u $Manager
  Pop $ManagerField
  ${NSD_CreateLabel} 0 88u 45% 12u "Password, ${MIN_PASSWORD_LENGTH} characters or more"
  Pop $0
  ${NSD_CreatePassword} 45% 86u 55% 13u ""
  Pop $PasswordField
  ${NSD_CreateLabel} 0 106u 45% 12u "The password again"
  Pop $0
  ${NSD_CreatePassword} 45% 104u 55% 13u ""
  Pop $RepeatField
  nsDialogs::Show
FunctionEnd

Function BrowseForFolder
  Pop $0
  nsDialogs::SelectFolderDialog "The folder of exports and library" ""
  Pop $0
  ${If} $0 != error
    ${NSD_SetText} $FolderField $0
  ${EndIf}
FunctionEnd

Function LeaveFirstStart
  ${NSD_GetText} $FolderField $DataFolder
  ${NSD_GetText} $ManagerField $Manager
  ${NSD_GetText} $PasswordField $Password
  ${NSD_GetText} $RepeatField $0
  StrLen $1 $Password
  ${If} $DataFolder == ""
  ${OrIfNot} ${FileExists} "$DataFolder\*"
    MessageBox MB_ICONEXCLAMATION "Choose a folder that exists.$\nFor a share, write \\server\share, and no drive letter."
  ${ElseIf} $Manager == ""
    MessageBox MB_ICONEXCLAMATION "Enter the manager's name."
  ${ElseIf} $1 < ${MIN_PASSWORD_LENGTH}
    MessageBox MB_ICONEXCLAMATION "The password needs ${MIN_PASSWORD_LENGTH} characters or more."
  ${ElseIf} $Password S!= $0
    MessageBox MB_ICONEXCLAMATION "The two passwords differ."
  ${Else}
    Return
  ${EndIf}
  Abort
FunctionEnd

; As the macro Run. nsExec gives a program no standard input, so a script hands the password on.
Function AddManager
  InitPluginsDir
  File /oname=$PLUGINSDIR\add_manager.py add_manager.py
  StrCpy $0 $Manager
  StrCpy $1 $Password
  System::Call 'kernel32::SetEnvironmentVariable(t "SPECWATCH_SETUP_MANAGER", t r0)'
  System::Call 'kernel32::SetEnvironmentVariable(t "${PASSWORD_VARIABLE}", t r1)'
  !insertmacro Run '"${PYTHON}\python.exe" "$PLUGINSDIR\add_manager.py"'
FunctionEnd
